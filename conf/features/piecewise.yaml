# The piecewise-linear encoding of each numeric column, between its training quantiles.
defaults: [plain, _self_]
name: piecewise
knots: 16
keep_raw: false  # true keeps each column beside its encoding
