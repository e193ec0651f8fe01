# moto builds a JSONPath parser anew for every event and rule, which takes nine tenths of its time.
import functools

import jsonpath_ng.ext

jsonpath_ng.ext.parse = functools.cache(jsonpath_ng.ext.parse)
