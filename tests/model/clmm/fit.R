# Run `Rscript fit.R` in this folder to make values.json from votes.csv. The votes came from
#   simulate_site(items=150, votes_per_item=2500 / 150, raters=100, popularity_sd=0.5,
#                 activity_sd=0.5, polarisation_sd=0, spread_sd=0, noise_sd=0, seed=1)
library(ordinal)

votes <- read.csv("votes.csv", stringsAsFactors = TRUE)
votes$rating <- ordered(votes$rating)
fitted <- clmm(rating ~ 1 + (1 | item) + (1 | user), data = votes, link = "probit")

sds <- sapply(VarCorr(fitted), function(v) attr(v, "stddev")[[1]])
effects <- ranef(fitted)$item
writeLines(c(
  "{",
  sprintf('  "made_with": "R %s, ordinal %s",', getRversion(), packageVersion("ordinal")),
  sprintf('  "cut_points": [%s],', toString(sprintf("%.5f", fitted$alpha))),
  sprintf('  "item_sd": %.5f,', sds[["item"]]),
  sprintf('  "rater_sd": %.5f,', sds[["user"]]),
  sprintf('  "item_effects": {%s}', toString(sprintf('"%s": %.4f', rownames(effects), effects[[1]]))),
  "}"
), "values.json")
