"""What edgekit assumes of a phone, checked on the phones attached. See docs/hardware.md."""
