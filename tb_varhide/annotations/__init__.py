"""The stored form of a rewrite: a draft written into a GraphDef, and the way back. See docs/rewriting.md."""
