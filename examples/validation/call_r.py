"""Call glmnet and MASS's lm.ridge with given parameters, in one R process."""

import atexit
import json
import shutil
import subprocess
from functools import cache

import numpy as np
from scipy import sparse

_PROGRAM = """
fit <- function(job) {
  given <- job$parameters
  if (job$call != "glmnet") return(coef(MASS::lm.ridge(job$y ~ job$X, lambda = given$lambda)))
  for (key in intersect(names(given), c("lower.limits", "upper.limits", "penalty.factor")))
    given[[key]] <- as.numeric(given[[key]])
  if (isTRUE(endsWith(paste(given$family), ")"))) given$family <- eval(str2lang(given$family))
  glmnet::glmnet.control(factory = TRUE)
  do.call(glmnet::glmnet.control, as.list(given$control))
  given$control <- NULL
  x <- if (job$is_sparse) Matrix::Matrix(job$X, sparse = TRUE) else job$X
  data <- list(x, job$y, weights = job$w, offset = job$offset)
  model <- do.call(glmnet::glmnet, c(data, given))
  if (model$jerr != 0) stop("it did not converge, and ended the path before the last lambda")
  paths <- coef(model)
  sapply(if (is.list(paths)) paths else list(paths), function(path) path[, ncol(path)])
}
input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  job <- jsonlite::fromJSON(line, simplifyDataFrame = FALSE)
  answer <- tryCatch(
    sprintf("%.17g", suppressWarnings(fit(job))),
    packageNotFoundError = function(problem) c("Absent:", problem$package),
    error = function(problem) c("Error:", gsub("[[:space:]]+", " ", conditionMessage(problem)))
  )
  cat(answer, "\\n")
  flush(stdout())
}
"""


def version(package):
    """None if R or the package is absent."""
    if shutil.which("Rscript") is None:
        return None
    program = f'invisible(packageVersion("jsonlite")); cat(format(packageVersion("{package}")))'
    return subprocess.run(["Rscript", "-e", program], capture_output=True, text=True).stdout or None


@cache
def _process():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    process = subprocess.Popen(["Rscript", "-e", _PROGRAM], **pipes)
    atexit.register(process.communicate)
    return process


def fit(call, X, y, parameters, weights=None, offset=None):
    """Gives (coef, intercept), with a row for each class or target. `family` may be R code."""
    is_sparse = sparse.issparse(X)
    job = {"call": call, "X": X.toarray() if is_sparse else X, "is_sparse": is_sparse, "y": y}
    job |= {"w": weights, "offset": offset, "parameters": parameters}
    text = json.dumps(job, default=np.ndarray.tolist)
    text = text.replace("-Infinity", '"-Inf"').replace("Infinity", '"Inf"')
    print(text, file=_process().stdin, flush=True)
    line = _process().stdout.readline()
    if line.startswith("Absent:"):  # No fault of the library's.
        raise NotImplementedError(f"R lacks the package {line.split()[1]}")
    if not line or line.startswith("Error:"):
        raise RuntimeError(line.strip() or "R has stopped")
    rows = np.array(line.replace("NA", "NaN").split(), dtype=float).reshape(-1, X.shape[1] + 1)
    return rows[:, 1:], rows[:, 0]
