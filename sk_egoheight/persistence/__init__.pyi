from ._cache import clear_cache as clear_cache
from ._files import load_model as load_model
from ._files import save_model as save_model
