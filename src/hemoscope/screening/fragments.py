"""Red-cell fragments in the light of the platelets."""

from hemoscope.core.evidence import NO_EVIDENCE, Evidence
from hemoscope.core.findings import Finding


def beside_few_platelets(finding: Finding, few: str = "few platelets", evidence: Evidence = NO_EVIDENCE) -> Finding:
    """Schistocytes become urgent, whether the film, the reviewer or the analyzer found the platelets low."""
    if finding.code != "schistocyte" or finding.level == "urgent":
        return finding
    return finding.adding(f"With {few}, a thrombotic microangiopathy has to be excluded.", evidence, "urgent")
