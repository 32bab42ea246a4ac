"""`python -m genarray`."""

import sys

from genarray.cli.main import main

sys.exit(main())
