"""The API, one module for each resource. Routes check and translate; the store and the screening decide."""
