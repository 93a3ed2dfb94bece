"""The search for a certificate. None of it is trusted: `proof.check` judges what it finds.

`central_path` follows an interior-point path with Newton's method, to as many bits as are needed.
`certificates` turns a point on that path into a certificate. It may import `arithmetic`,
`program` and `proof`, and they never import it.
"""
