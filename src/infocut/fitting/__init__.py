"""From samples to the model that predicts them best, and from that model to an MI with limits. Private."""

from infocut.fitting._candidates import CANDIDATES, SHARED_NETWORK
from infocut.fitting._choice import ModelChoice, ModelFit
from infocut.fitting._halving import SuccessiveHalving, comparable, trial_key
from infocut.fitting._misfit import Misfit, total_nats
from infocut.fitting._query import ByMarginals, ByOrders
from infocut.fitting._question import Question
from infocut.fitting._reading import Reading, notes_on_samples, read
from infocut.fitting._split import Midpoint, Split
from infocut.fitting._trial import EFFORTS, FitSettings, Fitter, Trial, effort_level, ranked, trial_classes
