# x / max |x|
name: max
