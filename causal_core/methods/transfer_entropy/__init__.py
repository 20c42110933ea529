"""Transfer entropy (Schreiber 2000), estimated from nearest neighbours and tested against surrogates."""
