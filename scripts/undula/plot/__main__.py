import sys

from undula.plot.command import main

sys.exit(main())
