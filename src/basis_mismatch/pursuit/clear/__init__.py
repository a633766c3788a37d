"""Records whose components stand clear, in white noise, many at a time.

For most simulated records the moves of `pursuit.search` find nothing, and nearly all their time
goes to Python. Here whole stacks of records take each step together (`climb`). A record keeps that
fit only if no move has a reason to try anything (`doubts`). Otherwise the search starts afresh.
"""
