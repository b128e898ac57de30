"""Run this file as a script to write the table anew from the installed TensorFlow."""

import json
from pathlib import Path

import tb_varhide.frameworks.tensorflow

TABLE = Path(tb_varhide.frameworks.tensorflow.__file__).with_name("output_arguments.json")


def registered_output_arguments():
    import tensorflow as tf
    from tensorflow.python.framework import op_def_registry

    def spelled(arg):
        length = arg.number_attr or arg.type_list_attr
        return f"{arg.name}*{length}" if length else arg.name

    definitions = filter(None, map(op_def_registry.get, sorted(dir(tf.raw_ops))))
    return {op.name: " ".join(map(spelled, op.output_arg)) for op in definitions if len(op.output_arg) > 1}


def test_the_table_agrees_with_tensorflows_registry():
    table, registry = json.loads(TABLE.read_text()), registered_output_arguments()
    both = table.keys() & registry.keys()
    assert {"Switch", "FusedBatchNormV3", "TopKV2"} <= both
    assert {op: table[op] for op in both} == {op: registry[op] for op in both}


if __name__ == "__main__":
    TABLE.write_text(json.dumps(registered_output_arguments(), indent=0) + "\n")
