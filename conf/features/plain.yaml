# The columns as they are.
name: plain
keep: []  # only these columns; empty keeps all
drop: []
engineered: {}  # such as area: {op: product, of: [length, width]}
min_count: 5  # rarer categories get no flag of their own
max_categories: null  # a number pools all but the commonest; null learns an effect for each of many
text: auto  # uses free text where it helps; or always, or never
sparse: true  # false gives even a linear model the dense summary of a text
wild_cells: gap  # a value such as -9999 is read as a gap; or keep
