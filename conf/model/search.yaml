# All that `thetalab fit` does: try the candidates of conf/search.yaml, blend them, and refit on all rows.
name: search
effort: standard  # or quick, or thorough
models: []  # only these models; empty tries all that suit the table
choose: best  # or single, or simplest
budget: null  # seconds
further: 0  # candidates beyond those of the effort; `promote` gives as many as a budget had time for
skip: []  # the numbers of trials to leave out; `promote` lists those that a budget left no time for
refit: true  # false keeps the model that was tested; weighted refits only the members that had weight
seed: 0
