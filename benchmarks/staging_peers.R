# CPU seconds of R's ordinal fitters. Usage: Rscript staging_peers.R backward|bootstrap|fit TABLE.csv PEER...
suppressMessages({library(MASS); library(ordinal); library(rms)})
arguments <- commandArgs(trailingOnly = TRUE)
eyes <- read.csv(arguments[2])
eyes$y <- factor(eyes$y, ordered = TRUE)
predictors <- setdiff(names(eyes), "y")

fitters <- list(
  polr = function(terms, rows) polr(reformulate(terms, "y"), rows),
  clm = function(terms, rows) clm(reformulate(terms, "y"), data = rows),
  lrm = function(terms, rows) lrm(reformulate(terms, "y"), rows)
)
callers <- list(
  polr = function(model, rows) as.integer(predict(model, rows)),
  clm = function(model, rows) as.integer(predict(model, rows[predictors], type = "class")$fit),
  lrm = function(model, rows) max.col(predict(model, rows, type = "fitted.ind"))
)

tasks <- list(
  backward = function(peer) {
    terms <- predictors
    best <- AIC(fitters[[peer]](terms, eyes))
    while (length(terms) > 1) {
      without <- sapply(terms, function(term) AIC(fitters[[peer]](setdiff(terms, term), eyes)))
      if (min(without) >= best) break
      best <- min(without)
      terms <- terms[-which.min(without)]
    }
  },
  bootstrap = function(peer) {
    set.seed(1)
    for (resample in 1:100) {
      drawn <- sample(nrow(eyes), replace = TRUE)
      model <- fitters[[peer]](predictors, eyes[drawn, ])
      table(callers[[peer]](model, eyes[-drawn, ]), eyes$y[-drawn])
    }
  },
  fit = function(peer) fitters[[peer]](predictors, eyes)
)

for (peer in arguments[-(1:2)]) {
  # The first call loads and compiles; a peer that cannot fit these data is left out.
  try({
    suppressWarnings(fitters[[peer]](predictors[1:2], head(eyes, 1000)))
    used <- system.time(suppressWarnings(tasks[[arguments[1]]](peer)))
    cat(peer, used[["user.self"]] + used[["sys.self"]], "\n")
  })
}
