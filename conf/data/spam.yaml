# 790 made-up text messages: spam or ham.
name: spam
task: null
positive: null
kinds: {}
