"""Association, hotspots and residual linkage in sibships (Pique-Regi, Morrison and Thomas 2007)."""
