# Solve the basic cases of the conformance suite with glmnet, and write an answer for each case.
#
#     cvxreg suite export suite
#     Rscript examples/validation/glmnet_suite.R suite answers
#     cvxreg suite grade suite answers --tier ordinary
#
# It needs the R packages glmnet and jsonlite.

suppressPackageStartupMessages(library(glmnet))

folders <- commandArgs(trailingOnly = TRUE)
if (length(folders) != 2) stop("usage: Rscript glmnet_suite.R SUITE ANSWERS")
suite <- jsonlite::read_json(file.path(folders[1], "suite.json"))
stopifnot(suite$format == "cvxreg suite", suite$version <= 2)
dir.create(folders[2], showWarnings = FALSE, recursive = TRUE)

supported <- c(
  "squared", "logistic", "unpenalized", "l1", "l2", "bounds", "sample_weight", "no_intercept"
)

solve_case <- function(case) {
  data <- read.csv(file.path(folders[1], case$data))
  x <- as.matrix(data[startsWith(names(data), "x")])
  w <- if (is.null(data$weight)) rep(1, nrow(x)) else data$weight

  # glmnet's lambda * alpha, and its lambda * (1 - alpha).
  if (case$loss == "squared") {
    centre <- if (case$intercept) weighted.mean(data$y, w) else 0
    spread <- sqrt(weighted.mean((data$y - centre)^2, w))
    parts <- c(case$l1 / 2, case$l2 * spread) / sum(w)
  } else {
    parts <- c(case$l1, 2 * case$l2)
  }
  lambda <- sum(parts)

  fit <- glmnet(
    x, data$y,
    family = if (case$loss == "squared") "gaussian" else "binomial",
    weights = w, intercept = case$intercept, standardize = FALSE,
    lambda = lambda, alpha = if (lambda > 0) parts[1] / lambda else 1,
    lower.limits = if (is.null(case$lower)) -Inf else case$lower,
    upper.limits = if (is.null(case$upper)) Inf else case$upper,
    thresh = 1e-22, maxit = 1e7
  )
  as.matrix(coef(fit))[, 1]
}

for (case in suite$cases) {
  if (!all(unlist(case$needs) %in% supported)) next
  answer <- tryCatch(solve_case(case), error = function(problem) {
    message(case$name, ": ", conditionMessage(problem))
    NULL
  })
  if (is.null(answer)) next
  lines <- sprintf("%s,%.17g", names(answer), answer)
  writeLines(lines, file.path(folders[2], paste0(case$name, ".csv")))
}
