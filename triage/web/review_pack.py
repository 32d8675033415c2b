"""The button that makes the review pack."""

from triage.services.permissions import Permission
from triage.services.report import review_pack
from triage.web.downloads import download
from triage.web.session import may


def review_pack_button(model_id: int | None = None) -> None:
    """For this model: by default the approved one, else the newest."""
    if may(Permission.REPORT):
        download("Review pack", lambda asker: review_pack(asker, model_id=model_id), "review-pack.html")
