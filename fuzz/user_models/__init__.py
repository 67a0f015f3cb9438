"""Check a user's own model node by node, reduce it, and find the compiler release that broke it."""
