"""The public facades, and the answer pipeline that every interface calls."""
