"""Put cases to a compiler, compare the results, and learn what the compiler does not support."""
