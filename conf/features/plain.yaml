# The columns as they are.
name: plain
keep: []  # only these columns; empty keeps all
drop: []
engineered: {}  # such as area: {op: product, of: [length, width]}
min_count: 5  # rarer categories get no flag of their own
max_categories: null  # a number pools all but that many of the commonest
effects_above: 100  # with more categories than this, each is known by its effect on the target
text: auto  # uses free text where it helps; or always, or never
sparse: true  # false gives even a linear model the dense summary of a text
generated: 0  # the most features that a search adds, such as ratios and target encodings of pairs
missing_ends: false  # lets trees send a missing value either way
wild_cells: gap  # outliers are clipped softly, and a code such as -9999 is a feature; or keep
