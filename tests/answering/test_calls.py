"""The removed pipeline's contract: call forms, options and result types."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from transformers import pipeline

from hf_mrc import InputError, QuestionAnsweringPipeline
from hf_mrc.answering import reader as answering
from hf_mrc.answering.loading import load_checkpoint
from tests.helpers import make_examples, pointing, tiny_bert, words

ITEM = {"question": "Who sang?", "context": "Then Ida sang."}
IDA = {"score": pytest.approx(1, abs=1e-3), "start": 5, "end": 8, "answer": "Ida"}


@pytest.fixture
def ask():
    return pointing({"Ida": 20.0})


def test_one_question_gives_a_dict(ask):
    question, context = ITEM.values()
    results = [
        ask(**ITEM, padding="do_not_pad"),
        ask(question, context),
        ask(question, context=context),
        ask(ITEM),
        ask(ITEM | {"id": 7}),
    ]
    assert [*results, ask(ask.create_sample(question, context))] == [IDA] * 6
    assert [type(value) for value in results[0].values()] == [float, int, int, str]


def test_several_questions_give_a_list(ask):
    import datasets

    question, context = ITEM.values()
    questions, contexts, dataset = [question] * 2, [context] * 2, datasets.Dataset.from_list([ITEM] * 2)
    results = [
        ask(question=questions, context=contexts),
        ask(question=questions, context=context),
        ask(question=question, context=contexts),
        ask(question=dataset["question"], context=dataset["context"]),
        ask(questions, contexts),
        ask({"question": questions, "context": contexts}),
        ask([ITEM, ITEM]),
        ask(ITEM, ITEM),
        ask(dataset),
        ask(ask.create_sample(questions, contexts)),
        list(ask(torch.utils.data.Subset([ITEM] * 3, [0, 2]))),
    ]
    assert results == [[IDA, IDA]] * len(results)


def test_return_types(ask):
    assert ask([ITEM]) == [IDA] and ask([]) == [] and ask(question=[], context=[]) == []
    assert [len(ask(ITEM, top_k=3)), len(ask(question="Who?", context="Ida", top_k=3))] == [3, 1]
    assert [len(answers) for answers in ask([ITEM], top_k=3)] == [3]


def test_a_generator_is_read_lazily_and_answered_up_to_a_bad_item(ask, monkeypatch):
    monkeypatch.setattr(answering, "ROUND_SAMPLES", 2)
    items = iter([ITEM, ITEM, ITEM, {"question": "Who?"}, ITEM])
    answers = ask(item for item in items)
    assert next(answers) == IDA and items.__length_hint__() == 3
    assert [next(answers), next(answers)] == [IDA, IDA]
    with pytest.raises(InputError, match="context of item 3 is missing"):
        next(answers)


def test_a_last_batch_of_one_keeps_its_place(ask):
    contexts = ["so " * count + "Ida" for count in (3, 0, 4, 1, 2)]
    assert [answer["start"] for answer in ask(question="Who?", context=contexts, batch_size=4)] == [9, 0, 12, 3, 6]


@pytest.mark.parametrize("text", ["", "  ", "\u200b", None, 7, b"Ida"])
@pytest.mark.parametrize("field", ["question", "context"])
def test_an_empty_or_wrong_field_is_named_with_its_item(ask, field, text):
    with pytest.raises(InputError, match=f"The {field} of item 1 "):
        ask([ITEM, ITEM | {field: text}])
    with pytest.raises(ValueError, match=f"The {field} "):
        ask(**ITEM | {field: text})


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        (["Who?"], {}, "question and a context"),
        ([["Who?"]], {}, "item 0 must be a dict"),
        ([], {"question": ["a", "b"], "context": ["c"]}, "2 questions but 1 contexts"),
        ([ITEM], {"question": "Who?"}, "not a mix"),
        ([ITEM], {"top_k": 0}, "top_k"),
        ([ITEM], {"max_answer_len": 1.5}, "max_answer_len"),
        ([ITEM], {"doc_stride": -1}, "doc_stride"),
        ([ITEM], {"handle_impossible_answer": "false"}, "True or False"),
        ([ITEM], {"tpo_k": 2}, "Unknown option tpo_k"),
    ],
)
def test_bad_calls_are_named(ask, arguments, keywords, message):
    with pytest.raises(InputError, match=message):
        ask(*arguments, **keywords)


def test_options_at_construction_yield_to_those_of_a_call(checkpoint):
    ask = pipeline("question-answering", model=str(checkpoint), top_k=2, batch_size=3, num_workers=2)
    assert [len(ask(ITEM)), len(ask(ITEM, top_k=4)), len(ask(ITEM, topk=3)), len(ask(ITEM))] == [2, 4, 3, 2]


def test_a_saved_pipeline_loads_without_trusting_code(reader, tmp_path):
    ask = pipeline("question-answering", model=reader[0], tokenizer=reader[1])
    ask.save_pretrained(tmp_path)
    assert pipeline("question-answering", model=str(tmp_path), trust_remote_code=False)(ITEM) == ask(ITEM)


def test_abstaining_warns_only_if_it_was_never_trained(reader):
    ask = QuestionAnsweringPipeline(*reader)
    with pytest.warns(UserWarning, match="never trained"):
        ask(ITEM, handle_impossible_answer=True)
    ask.model.config.trained_no_answer = True
    with warnings.catch_warnings(action="error"):
        ask(ITEM, handle_impossible_answer=True)


def test_a_mostly_unknown_text_gets_one_warning(reader):
    ask = QuestionAnsweringPipeline(*reader)
    with warnings.catch_warnings(record=True, action="always") as caught:
        ask(make_examples(3))
        assert not caught
        for _ in range(2):
            ask("谁?", ["他住在北京市。"] * 2)
    assert [str(warning.message)[:4] for warning in caught] == ["100%"]


def test_another_models_tokenizer_is_refused(reader):
    with pytest.raises(InputError, match="GloveCharTokenizer"):
        QuestionAnsweringPipeline(reader[0], tiny_bert()[1])


def test_the_batch_does_not_change_an_answer(reader, backend):
    ask = QuestionAnsweringPipeline(*reader)
    alone = ask(question="Who sang?", context="Ida sang.")
    beside = ask(question="Who sang?", context=["Ida sang.", words(300) + " " + "x" * 30])[0]
    assert beside == pytest.approx(alone, abs=1e-5)


def test_the_thread_count_does_not_change_an_answer(reader, set_threads):
    ask, results = QuestionAnsweringPipeline(*reader, batch_size=4), []
    for count in (1, 2, 3):
        set_threads(count)
        results.append(ask(make_examples(30)))
    assert results[1] == results[2] == [pytest.approx(answer, abs=1e-6) for answer in results[0]]


@pytest.mark.parametrize("kind", ["rnet", "bert"])
def test_threads_get_what_they_would_get_alone(reader, kind):
    ask = QuestionAnsweringPipeline(*(reader if kind == "rnet" else tiny_bert()), batch_size=2)

    def answers(length):
        return [ask(question="Who?", context=words(300, seed), max_seq_len=length) for seed in range(4)]

    lengths = [32, 64, 128, 384]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answers, lengths)) == list(map(answers, lengths))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
@pytest.mark.parametrize("change", ["quantize", "double", "compile"])
def test_changed_models_still_answer(change):
    # A random model gives all spans nearly the same score.
    model, tokenizer = load_checkpoint("fast", integer_products=False)
    expected = QuestionAnsweringPipeline(model, tokenizer, device="cpu")(ITEM, top_k=10)
    if change == "quantize":
        model = torch.ao.quantization.quantize_dynamic(model)
        assert type(model.rnet.self_matching.gru) is not torch.nn.GRU
    else:
        model = model.double() if change == "double" else torch.compile(model)
    answers = QuestionAnsweringPipeline(model, tokenizer, device="cpu")(ITEM, top_k=10)
    scores = [{answer["answer"]: answer["score"] for answer in result} for result in (answers, expected)]
    assert scores[0] == pytest.approx(scores[1], abs=0.05 if change == "quantize" else 1e-5)
    assert answers[0]["answer"] == "Ida" and answers[0]["score"] > 0.3
    assert scores[0] != scores[1] or change == "compile"  # It was the changed model that answered.


def test_the_class_keeps_its_module_and_pickles(reader):
    ask = QuestionAnsweringPipeline(*reader, device="cpu")
    assert type(ask).__module__ == "hf_mrc.hub.pipeline"
    pickled = pickle.dumps(ask)
    assert b"transformers.pipelines.question_answering" not in pickled and pickle.loads(pickled)(ITEM) == ask(ITEM)
