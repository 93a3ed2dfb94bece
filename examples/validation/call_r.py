"""Call glmnet and MASS's lm.ridge with given parameters, many fits to one R process."""

import json
import shutil
import subprocess

import numpy as np

_PROGRAM = """
jobs <- jsonlite::fromJSON(file("stdin"), simplifyDataFrame = FALSE)
for (job in jobs) {
  given <- job$parameters
  for (key in intersect(names(given), c("lower.limits", "upper.limits")))
    given[[key]] <- as.numeric(given[[key]])
  if (identical(given$family, "gaussian()")) given$family <- gaussian()
  if (identical(given$family, "binomial()")) given$family <- binomial()
  answer <- tryCatch(suppressWarnings(
    if (job$call == "glmnet") {
      fit <- do.call(glmnet::glmnet, c(list(job$X, job$y, weights = job$w), given))
      path <- as.matrix(coef(fit))
      path[, ncol(path)]
    } else coef(MASS::lm.ridge(job$y ~ job$X, lambda = given$lambda))
  ), error = function(problem) rep(NaN, ncol(job$X) + 1))
  cat(sprintf("%.17g", answer), "\\n")
}
"""


def _run(program, text=""):
    done = subprocess.run(["Rscript", "-e", program], input=text, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def version(package):
    """None if R or the package is absent."""
    if shutil.which("Rscript") is None:
        return None
    try:
        return _run(
            f'invisible(packageVersion("jsonlite")); cat(format(packageVersion("{package}")))'
        )
    except RuntimeError:
        return None


def fit_all(jobs):
    """A job is (call, X, y, weights, parameters). Gives (coef, intercept), NaN where R stopped."""
    listed = [
        {"call": call, "X": X, "y": y, "w": w, "parameters": parameters}
        for call, X, y, w, parameters in jobs
    ]
    text = json.dumps(listed, default=np.ndarray.tolist)
    text = text.replace("-Infinity", '"-Inf"').replace("Infinity", '"Inf"')
    lines = _run(_PROGRAM, text).replace("NA", "NaN").splitlines()
    return [(z[1:], z[0]) for z in (np.array(line.split(), dtype=float) for line in lines)]
