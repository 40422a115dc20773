"""Drive scenarios through a gateway, and compare what comes out with the journal."""
