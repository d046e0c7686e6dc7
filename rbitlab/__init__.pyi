# The public names. Editors read this file, and so does the lazy loader in __init__.py.
from .errors import InputError as InputError
from .inference.bayes.bayes_factors import bayes_factor as bayes_factor
from .inference.bayes.posterior import posterior as posterior
from .inference.comparison.comparing import compare as compare
from .inference.fitting import fit as fit
from .inference.published.from_rates import fit_rates as fit_rates
from .inference.published.meta import meta_analyze as meta_analyze
from .logs import read_log as read_log
from .logs import read_trials as read_trials
from .memory.catalog import ACTR as ACTR
from .memory.catalog import EF as EF
from .memory.catalog import PA as PA
from .memory.catalog import PPE as PPE
from .memory.catalog import Practice as Practice
from .memory.catalog import Weibull as Weibull
from .memory.catalog import pavlik_anderson as pavlik_anderson
from .memory.model import Model as Model
from .memory.param import Param as Param
from .planning.fisher import information as information
from .planning.optimizer import optimize_schedule as optimize_schedule
from .planning.plan import Plan as Plan
from .planning.recovery import coverage as coverage
from .planning.recovery import recovery as recovery
from .planning.sample_size import power as power
from .study.schedule import Schedule as Schedule
from .study.simulation import simulate as simulate

__version__: str
