"""A trained model with all that it needs to predict raw rows."""

from thetalab.predictor.explanation import Effect, Explanation, Importance, Words
from thetalab.predictor.member import Member
from thetalab.predictor.model_file import MODEL_FILE, load_predictor, save_predictor
from thetalab.predictor.predictor import Predictor
from thetalab.predictor.profile import ColumnProfile, Profile, ProfileKind
