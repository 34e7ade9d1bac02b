# The public names. Editors and type checkers read this file, and so does the lazy import.
from .api.analyze import analyze as analyze
from .api.columns import columns as columns
from .api.follow_up import follow_up as follow_up
from .api.score import score as score
from .api.simulate_scans import simulate_scans as simulate_scans
from .api.simulate_tables import simulate_staging as simulate_staging
from .api.simulate_tables import simulate_visits as simulate_visits
from .api.study_progression import study_progression as study_progression
from .api.study_repeatability import study_repeatability as study_repeatability
from .api.study_staging import study_staging as study_staging
from .api.validate import validate as validate
from .domain.errors import KeratoError as KeratoError
from .domain.plain import to_plain as to_plain
from .domain.table import TableOptions as TableOptions
from .readers.tables import read_table as read_table

__version__: str
