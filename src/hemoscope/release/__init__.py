"""The released result: the one value that the screen, PDF, HL7, FHIR and JSON are rendered from."""
