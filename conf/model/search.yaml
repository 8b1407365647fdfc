# All that `thetalab fit` does: try the candidates of conf/search.yaml, blend them, and refit on all rows.
name: search
effort: standard  # or quick, or thorough
models: []  # only these models; empty tries all that suit the table
choose: best  # or single, or simplest
budget: null  # seconds
skip: []  # the numbers of trials to leave out; `promote` lists those that a budget left no time for
refit: true  # false keeps the model that was tested
seed: 0
