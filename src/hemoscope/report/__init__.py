"""Ways out: the terminal, HTML, PDF, CSV, FHIR and HL7."""
