# Powers and products of the numeric columns.
defaults: [plain, _self_]
name: polynomial
degree: 2
interactions: true
