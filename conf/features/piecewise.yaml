# Each numeric column as ramps between its training quantiles.
defaults: [plain, _self_]
name: piecewise
knots: 16
