"""Mask personal addresses."""

import pyarrow as pa

from decant.formats.columns import with_text
from decant.steps.base import LocalStep, Outcome


class Pii(LocalStep):
    """Replace email addresses and public IPv4 addresses with FineWeb's stand-ins."""

    emails: bool = True
    """Mask email addresses."""
    ips: bool = True
    """Mask public IPv4 addresses."""

    def apply(self, batch: pa.Table) -> Outcome:
        from decant.text.pii import mask_pii

        masked = mask_pii(batch["text"], emails=self.emails, ips=self.ips)
        return Outcome(
            batch=with_text(batch, masked.text) if masked.emails or masked.ips else batch,
            counts={"emails masked": masked.emails, "IP addresses masked": masked.ips},
        )
