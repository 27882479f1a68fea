# lit reads this file first, then test/lit.cfg.py. Run it with tools/dev test.
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
