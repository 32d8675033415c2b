"""Plotly figures from finished results."""
