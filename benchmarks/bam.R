# Times mgcv::bam. Arguments: a CSV file, a formula and a number of threads. Columns named f... are factors.
suppressMessages(library(mgcv))
arguments <- commandArgs(trailingOnly = TRUE)
stays <- read.csv(arguments[1])
factors <- startsWith(names(stays), "f")
stays[factors] <- lapply(stays[factors], factor)
timing <- system.time(
  fit <- bam(as.formula(arguments[2]), binomial, stays, discrete = TRUE, nthreads = as.integer(arguments[3]))
)
cat(timing[["elapsed"]], length(coef(fit)))
