"""Take what users pass in, from any library's container, with nothing rounded.

`containers` takes out the entries and the names, and `numbers` checks them. `columns` and `names`
find the columns that a user refers to, and `features` makes polynomials of them. The `dask_` files
read lazy data a block at a time, with its rows paired.

This package knows nothing of losses or problems. It may import `arithmetic`.
"""
