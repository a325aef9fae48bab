"""The protocols of analyzers and laboratory information systems. Nothing here knows hematology or the database."""
