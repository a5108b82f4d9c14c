import sys

from opnb.cli import main

sys.exit(main())
