"""The reference: what each operator computes, how far a result may stray, and how outputs are compared."""
