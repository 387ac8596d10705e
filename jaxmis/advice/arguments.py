"""The arguments of `advise`, checked and turned into evidence and assumptions."""

import reprlib
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from jaxmis.advice.evidence import Assumptions, Evidence, TestSet, square_table, whole
from jaxmis.core import checks
from jaxmis.core.designs import DESIGNS, Design
from jaxmis.core.parameters import MOST_CLASSES, MOST_PERIODS, TARGETS
from jaxmis.core.wording import listed, near_miss, quoted

Periods = dict[Hashable, np.ndarray]

_HIGHEST_LEVEL = 0.9999
_BINARY_LABELS = {"0": 0, "0.0": 0, "false": 0, "1": 1, "1.0": 1, "true": 1}


def assumptions(
    level: Any, sampling: Any, target: Any, max_drift: Any, accuracy_drift: Any, pool: Any
) -> Assumptions:
    design = DESIGNS[checks.choice("sampling", sampling, DESIGNS)]
    if accuracy_drift is None:
        accuracy_drift = 0 if design.fixes_truth else "typical"
    if is_typical := isinstance(accuracy_drift, str):
        checks.choice("accuracy_drift", accuracy_drift, ["typical"], ", or a number")
    if is_typical and design.fixes_truth:
        raise ValueError(
            "accuracy_drift='typical' starts from the true rate in the test set's period, which "
            "a test set drawn by truth does not show. Give 0, or a bound such as 0.03."
        )
    return Assumptions(
        checks.fraction("level", level, 0.01, _HIGHEST_LEVEL),
        design,
        checks.choice("target", target, TARGETS),
        None if max_drift is None else checks.fraction("max_drift", max_drift),
        is_typical,
        0 if is_typical else checks.fraction("accuracy_drift", accuracy_drift),
        checks.flag("pool", pool),
    )


def unit_size(value: Any) -> float:
    size = checks.real("unit_size", value)
    if np.ndim(size) or not 0 < size < np.inf:
        raise ValueError(f"unit_size must be one number above zero, not {reprlib.repr(value)}.")
    return float(size)


def of_two_classes(
    tables: Any, positives: Any, total: Any, reference: Any, positive: Any, design: Design
) -> Evidence:
    periods = _periods(positives, total)

    def table(argument: str, value: Any) -> np.ndarray:
        return square_table(argument, by_sign(argument, value, positive), 2)

    def counts(value: Any) -> np.ndarray:
        if len(value) != 2:
            raise ValueError(
                f"reference must be (positives, total) or a period, not {reprlib.repr(value)}."
            )
        return _counts("reference", *whole("reference", list(value)))

    test_sets = _test_sets(tables, reference, periods, table, counts, design)
    return Evidence(periods, test_sets, [0, 1], [1])


def of_classes(
    tables: Any, predicted: Any, reference: Any, classes: Any, positive: Any, design: Design
) -> Evidence:
    names = _class_names(classes, tables, predicted)

    def table(argument: str, value: Any) -> np.ndarray:
        if hasattr(value, "reindex"):
            _require_classes(argument, [*value.index, *value.columns], names)
            value = value.reindex(index=names, columns=names, fill_value=0)
        return square_table(argument, value, len(names))

    periods = {
        name: _by_class(f"predicted[{quoted(name)}]", counts, names)
        for name, counts in _rows(predicted).items()
    }
    test_sets = _test_sets(
        tables, reference, periods, table, lambda v: _by_class("reference", v, names), design
    )
    if positive is not None:
        positive = list(positive) if isinstance(positive, list | tuple | set) else [positive]
        _require_classes("positive", positive, names)
        if not 0 < len(set(positive)) < len(names):
            raise ValueError(
                f"positive must name some of the classes {listed(names)}, but not all."
            )
    return Evidence(periods, test_sets, names, positive)


def _test_sets(
    tables: Any, reference: Any, periods: Periods, table: Any, counts: Any, design: Design
) -> list[TestSet]:
    """`table` and `counts` check a table and a reference's counts."""

    def own(found: np.ndarray, period: Any, argument: str) -> TestSet:
        test_set = TestSet(found, periods[known_period(argument, period, periods)], period)
        return _within(test_set, f"Period {quoted(period)}", design)

    if not isinstance(tables, Mapping):
        found = table("table", tables)
        if reference is None:
            return [TestSet(found)]
        is_counts = np.ndim(reference) == 1 or isinstance(reference, Mapping)
        if _is_period(reference, periods) or not is_counts:
            return [own(found, reference, "reference")]
        return [_within(TestSet(found, counts(reference)), "reference", design)]

    if not tables:
        raise ValueError("table is empty. It needs the labels of at least one period.")
    if reference is not None and not _is_period(reference, tables):
        raise ValueError(
            f"With a table for each period, reference must be one of them, {listed(tables)}, "
            f"not {quoted(reference)}.{near_miss(reference, tables)}"
        )
    checked = {name: table(f"table[{quoted(name)}]", value) for name, value in tables.items()}
    test_sets = [
        TestSet(found) if name is None else own(found, name, "Each key of table")
        for name, found in checked.items()
    ]
    order = {name: index for index, name in enumerate(periods)} | {None: -1} | {reference: -2}
    return sorted(test_sets, key=lambda each: order[each.period])


def _is_period(name: Any, periods: Mapping[Any, Any]) -> bool:
    return isinstance(name, Hashable) and name in periods


def known_period(argument: str, name: Any, periods: Mapping[Any, Any]) -> Hashable:
    if not _is_period(name, periods):
        raise ValueError(
            f"{argument} must be one of the periods {listed(periods)}, not {quoted(name)}."
            + near_miss(name, periods)
        )
    return name


def _within(test_set: TestSet, where: str, design: Design) -> TestSet:
    labelled, counts = test_set.table.sum(0), test_set.counts
    assert counts is not None
    if design.fixes_truth or (labelled <= counts).all():  # a panel is no part of its period
        return test_set
    column = 1 if len(counts) == 2 else np.argmax(labelled > counts)
    units = "predicted positives" if len(counts) == 2 else f"units in column {column}"
    raise ValueError(
        f"{where} has {counts[column]:,.0f} {units} of {counts.sum():,.0f}, which cannot hold its "
        f"test set's {labelled[column]:,.0f} of {labelled.sum():,.0f}. "
        "A period's counts include its labelled units."
    )


def by_sign(argument: str, table: Any, positive: Any) -> Any:
    """A labelled DataFrame, with the negative class first and the positive one second."""
    if not hasattr(table, "reindex") or table.ndim != 2:
        if positive is not None:
            raise ValueError(f"positive names a label, but {argument} is not a labelled DataFrame.")
        return table
    labels = list(dict.fromkeys([*table.index, *table.columns]))
    if positive is None:
        signs = {label: _BINARY_LABELS.get(str(label).lower()) for label in labels}
    else:
        _require_classes("positive", [positive], labels)
        signs = {label: int(label == positive) for label in labels}
    if None in signs.values() or (positive is not None and len(labels) > 2):
        remedy = (
            "Say which is the positive class, with positive=."
            if len(labels) <= 2
            else "Its rows and columns must name the same two classes, and no totals. For more "
            "classes give predicted=, and to read it by position pass its .to_numpy()."
        )
        raise ValueError(f"{argument} has the labels {listed(labels)}. {remedy}")
    signed = table.rename(index=signs, columns=signs)
    return signed.reindex(index=[0, 1], columns=[0, 1], fill_value=0)


def _rows(predicted: Any) -> dict[Hashable, Any]:
    """Each period's counts. Those of a single period need no name."""
    if isinstance(predicted, str) or not (hasattr(predicted, "__len__") and len(predicted) > 0):
        raise TypeError(f"predicted must hold a count for each class, not {quoted(predicted)}.")
    if hasattr(predicted, "iterrows"):
        if not predicted.index.is_unique:
            raise ValueError("predicted names a period twice. Add up its counts first.")
        rows = dict(predicted.iterrows())
    else:
        is_named = hasattr(predicted, "keys")
        rows = dict(predicted.items() if is_named else enumerate(predicted))
        if not any(hasattr(row, "__len__") for row in rows.values()):
            rows = {0: predicted}
    _limit("predicted", len(rows))
    return rows


def _class_names(classes: Any, tables: Any, predicted: Any) -> list[Hashable]:
    if classes is None:
        every = tables.values() if isinstance(tables, Mapping) else [tables]
        frames = [each for each in every if hasattr(each, "reindex")]
        classes = [name for each in frames for name in (*each.index, *each.columns)]
        rows = _rows(predicted).values()
        classes += [name for row in rows if hasattr(row, "keys") for name in dict(row)]
        classes = list(dict.fromkeys(classes)) or range(max(np.size(next(iter(rows))), 2))
    is_list = isinstance(classes, Iterable) and not isinstance(classes, str)
    names = list(classes.tolist() if hasattr(classes, "tolist") else classes) if is_list else []
    if len(set(names)) < max(len(names), 2):
        raise ValueError(f"classes must list two or more different names, not {quoted(classes)}.")
    if len(names) > MOST_CLASSES:
        raise ValueError(f"There are {len(names):,} classes. The limit is {MOST_CLASSES}.")
    return names


def _require_classes(argument: str, labels: Any, names: list[Hashable]) -> None:
    known = set(names)
    if unknown := [label for label in labels if label not in known]:
        raise ValueError(
            f"{argument} names {quoted(unknown[0])}, which is not one of the classes "
            f"{listed(names)}.{near_miss(unknown[0], names)}"
        )


def _by_class(argument: str, value: Any, names: list[Hashable]) -> np.ndarray:
    if hasattr(value, "keys"):
        value = dict(value)
        _require_classes(argument, value, names)
        value = [value.get(name, 0) for name in names]
    counts = whole(argument, value)
    if counts.shape != (len(names),) or not counts.any():
        raise ValueError(
            f"{argument} must hold a count for each of the {len(names)} classes, and at least one "
            f"unit, not {reprlib.repr(counts.tolist())}."
        )
    return counts


def _limit(argument: str, periods: int) -> None:
    if periods > MOST_PERIODS:
        raise ValueError(f"{argument} has {periods:,} periods. The limit is {MOST_PERIODS:,}.")
    if not periods:
        raise ValueError(f"{argument} is empty. It needs the counts of at least one period.")


def _by_period(argument: str, value: Any) -> dict[Hashable, float]:
    is_named = hasattr(value, "keys")
    counts = whole(argument, [count for _, count in value.items()] if is_named else value)
    if counts.ndim > 1:
        raise ValueError(f"{argument} must hold one count a period, not the shape {counts.shape}.")
    _limit(argument, counts.size)
    named = dict(zip(value.keys() if is_named else range(counts.size), counts.flat, strict=True))
    if len(named) < counts.size:
        raise ValueError(f"{argument} names a period twice. Add up its counts first.")
    return named


def _periods(positives: Any, total: Any) -> Periods:
    found, totals = _by_period("positives", positives), _by_period("total", total)
    if not hasattr(total, "keys") and np.ndim(total) == 0:
        totals = dict.fromkeys(found, totals[0])
    if found.keys() != totals.keys():
        raise ValueError(
            "positives and total must have the same periods, but only one of them has "
            f"{listed([name for name in found | totals if (name in found) != (name in totals)])}."
        )
    return {name: _counts(f"Period {quoted(name)}", found[name], totals[name]) for name in found}


def _counts(where: str, positives: float, total: float) -> np.ndarray:
    if total == 0 or positives > total:
        raise ValueError(
            f"{where} has {positives:,.0f} positives of a total of {total:,.0f}. "
            "The total must be at least 1, and no less than the positives."
        )
    return np.array([total - positives, positives])
