"""`fanboard verifier eval`: measuring the gate on labelled notes."""
