"""The lab corpora and GLUE: made-up samples in each publisher's layout, and the real files."""

import gzip

import polars as pl
import pytest
from exports import as_csv

import gazelens
from gazelens import GazelensError
from gazelens.datasets import copco, etsa, glue, meco, onestop, zuco
from gazelens.datasets.texts import open_texts
from gazelens.formats.examples import Columns


@pytest.fixture
def put(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZELENS_DATA", str(tmp_path))

    def put(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        data = text.encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)

    return put


def test_etsa_s_prompt_is_no_part_of_the_sentence(put):
    put(
        f"etsa/{etsa.FOLDER}/text_and_annorations.csv",
        "Text_ID,Text,Aspect,Default_Polarity,P1\n1,It\\'s a fine film.,the film,1,-1\n",
    )
    fixated = [(1, "Aspect--the"), (2, "film"), (3, "it's "), (6, "FILM"), (0, ""), (5, "coarse")]
    put(
        f"etsa/{etsa.FOLDER}/Fixation_sequence.csv.gz",
        "Participant_ID,Text_ID,Word_ID,Word,Fixation_Duration\n"
        + "".join(f"P1,1,{number},{word},100\n" for number, word in fixated),
    )
    study = gazelens.load("etsa")
    assert study.fixations["word"].to_list() == [None, None, 0, 3, None, None]
    assert study.texts["string"].item() == "It's a fine film."
    assert study.trials["answer", "correct"].row(0) == ("negative", False)
    assert "2 of ETSA's 3 fixations" in study.notes[0]


def test_ucl(put):
    put("ucl/stimuli.txt", 'sent_nr\tsentence\n1\t"Stop," she said.\n')
    put("ucl/eyetracking.fix.txt", "subj_nr\tsent_nr\tword_pos\tfix_duration\n4\t1\t3\t90\n")
    assert gazelens.reading_measures(gazelens.load("ucl"))["string", "total_time"].rows() == [
        ('"Stop,"', 0),
        ("she", 0),
        ("said.", 90),
    ]
    put("ucl/eyetracking.fix.txt", "subj_nr\tsent_nr\n4\t1\n")
    with pytest.raises(GazelensError, match="lacks the column 'word_pos'"):
        gazelens.load("ucl")


def test_copco_s_characters_become_words(put, monkeypatch):
    monkeypatch.setattr(copco, "SHA256", {"P02": ""})
    put(
        f"copco/{copco.MAPPING}",
        'speechId,paragraphId,word,char_IA_ids\n7,0,På,"[1, 2]"\n7,0,ø\xa0nu,"[3, 4, 5, 6]"\n',
    )
    rows = [("7", "0", "2"), ("7", "0", "."), ("7", "0", "5"), ("7", "-1", "1"), ("1327", "0", "1")]
    put(
        "copco/FixationReports/FIX_report_P02.txt",
        "speechid\tparagraphid\tCURRENT_FIX_INTEREST_AREA_ID\tCURRENT_FIX_DURATION\n"
        + "".join("\t".join(row) + "\t200\n" for row in rows),
    )
    assert gazelens.load("copco").fixations["word"].to_list() == [0, None, 2]


def test_glue_s_quotes_are_text_and_mrpc_is_split_by_its_list(put):
    put("glue/CoLA/train.tsv", 'x\t1\t\t"Go," I said.\nx\t0\t*\tSaid "go I.\n')
    cola = open_texts("CoLA", Columns(), training=True).examples
    assert [(e.parts[0], e.label) for e in cola] == [('"Go," I said.', "1"), ('Said "go I.', "0")]
    header = "\ufeffQuality\t#1 ID\t#2 ID\t#1 String\t#2 String\n"
    put("glue/MRPC/msr_paraphrase_train.txt", header + "1\t1\t2\ta\tb\n0\t3\t4\tc\td\n")
    put("glue/MRPC/mrpc_dev_ids.tsv", "3\t4\n")
    for training, parts in ((True, ("a", "b")), (False, ("c", "d"))):
        assert [e.parts for e in open_texts("mrpc", Columns(), training=training).examples] == [
            parts
        ]


def test_real_etsa_fixations_are_on_words_that_match_their_labels(real_data):
    study = gazelens.load("etsa")
    (path,) = (real_data / "etsa" / etsa.FOLDER).glob("Fixation_sequence.csv*")
    raw = pl.read_csv(path, infer_schema=False, encoding="utf8-lossy")
    raw = raw.select("Word", "Word_ID", trial=pl.col("Participant_ID") + "/" + pl.col("Text_ID"))
    loaded = study.fixations.sort("trial", maintain_order=True)
    both = raw.sort("trial", maintain_order=True).with_columns(loaded["word"])
    both = both.join(gazelens.reading_measures(study), on=["trial", "word"])
    plain = (
        pl.col("Word", "string").fill_null("").str.to_lowercase().str.replace_all("[^a-z0-9]", "")
    )
    assert both.select(plain).select((pl.col("Word") == pl.col("string")).all()).item()
    # Every fixation after the first word of the screen, though some of those are on the prompt.
    assert both.height / (raw["Word_ID"].cast(int) > 1).sum() >= 0.985
    assert (study.items.height, study.readers.height) == (994, 7)


@pytest.mark.parametrize(
    ("name", "readers", "fixations"), [("ucl", 43, 94_736), ("copco", 20, 108_889)]
)
def test_real_corpora_have_their_sizes(real_data, name, readers, fixations):
    study = gazelens.load(name)
    assert (study.readers.height, study.fixations["word"].count()) == (readers, fixations)


@pytest.mark.parametrize(
    ("task", "size"),
    {
        "cola": 1043,
        "sst2": 872,
        "mrpc": 408,
        "stsb": 1500,
        "mnli": 9815,
        "qnli": 5463,
        "rte": 277,
    }.items(),
)
def test_real_glue_development_sets_have_their_published_sizes(real_data, task, size):
    examples = open_texts(task, Columns()).examples
    assert len(examples) == size
    assert {len(e.parts) for e in examples} == {2 if glue.TASKS[task].columns.pair else 1}


def test_zuco_s_punctuation_joins_its_word(put, monkeypatch):
    monkeypatch.setattr(zuco, "SHA256", {"zuco1_SR/ZAB": ""})
    rows = '0,0,0,slow,329.0\n1,0,1,",",0.0\n2,0,1,silly,0.0\n3,1,0,unread,0.0\n'
    put("zuco/zuco1_SR/ZAB-relfix-feats.csv.gz", ",sentence_id,word_id,word,TRT\n" + rows)
    measures = gazelens.reading_measures(gazelens.load("zuco"))
    assert measures["string", "total_time", "skipped"].rows() == [
        ("slow,", 329, None),
        ("silly", 0, None),
    ]


@pytest.fixture
def film_reviews(put, monkeypatch):
    """Review 0 is cut short, 1 is whole, 2 is a fragment, and 3 is not the annotated sentence."""
    monkeypatch.setattr(zuco, "SHA256", {"zuco1_SR/ZAB": "", "zuco1_NR/ZAB": ""})
    head = ",sentence_id,word_id,word,TRT\n"
    rows = "0,0,0,dull,300\n0,0,1,-,0\n0,0,2,-,0\n0,0,2,it,0\n0,1,0,fine,90\n0,1,1,.,0\n"
    put("zuco/zuco1_SR/ZAB-relfix-feats.csv", head + rows + "0,2,0,the,80\n0,3,0,rob,70\n")
    put("zuco/zuco1_NR/ZAB-relfix-feats.csv", head + "0,0,0,born,200\n0,0,1,.,0\n")
    reviews = [
        (300, "Dull -- it doesn't move.", "negative", "[0, 3, 4]"),
        (301, "Fine.", "positive", "[0]"),
        (303, "The film's fine.", "positive", "[2]"),
    ]
    columns = ("Zuco_id", "sentence", "original_label", "rationale_index")
    rows = [
        dict(zip(columns, review, strict=True))
        | {"label": "no sentiment", "annotator_ID": annotator, "ethnicity": "private"}
        for review in reviews
        for annotator in ("77", "4")
    ]
    put("sst-rationales/annotations.csv", as_csv(rows))


def test_zuco_s_cut_reviews_are_completed_with_unmeasured_words(film_reviews):
    study = gazelens.load("zuco")
    reviews = study.filter(task="sentiment_reading")
    assert reviews.items.join(reviews.texts, on="text")["string", "label", "cut_short"].rows() == [
        ("Dull -- it doesn't move.", "negative", False),
        ("Fine.", "positive", False),
        ("the", None, True),
        ("rob", None, True),
    ]
    cut = gazelens.reading_measures(study).filter(item="zuco1_SR/0")
    assert cut["total_time"].to_list() == [300, 0, 0, None, None]
    assert study.filter(~pl.col("cut_short")).texts.height == 3


def test_zuco_sst_has_the_reviews_whose_letters_match_and_no_demographics(film_reviews, tmp_path):
    study = gazelens.load("zuco-sst", out=tmp_path / "saved")
    assert study.items["item", "label"].rows() == [
        ("zuco1_SR/0", "negative"),
        ("zuco1_SR/1", "positive"),
    ]
    assert study.marks.row(1, named=True) == {
        "item": "zuco1_SR/0",
        "annotator": "a002",
        "rationale": [{"start": 0, "end": 4}, {"start": 11, "end": 24}],
        "label": "no sentiment",
    }
    assert study.items["rationale"][0].to_list() == study.marks["rationale"][0].to_list()
    assert "zuco-sst" in gazelens.list_datasets()["name"]


def test_meco_s_names_become_codes_and_translations_share_a_paragraph(put):
    head = '"trialid","ianum","ia","total_rt","gaze_rt","firstfix_rt"\n'
    put("meco/merged_data_no_zero/du.csv", head + '1,2,"uil",NA,NA,NA\n1,1,"De",190.5,130,110\n')
    put("meco/merged_data_no_zero/ge.csv", head + '1,1,"Eulen",300,250,200\n')
    study = gazelens.load("meco")
    assert study.texts["string", "language", "paragraph"].rows() == [
        ("Eulen", "de", "1"),
        ("De uil", "nl", "1"),
    ]
    assert gazelens.load("meco", language="Dutch").measures["total_time"].to_list() == [190.5, None]
    assert len(meco.FILES) == 11


def test_onestop_in_the_layout_of_its_full_release(put, monkeypatch):
    trial = {"article_batch": 1, "article_id": 2, "paragraph_id": 3, "difficulty_level": "Adv"}
    trial |= {"question": "Who?", "repeated_reading_trial": False, "is_correct": True}
    trial |= {"critical_span_indices": "[(1, 2)]", "correct_answer_position": 2}
    trial |= {f"answer_{n}": f"Choice {n}" for n in (1, 2, 3, 4)}
    rows = [
        trial
        | {"participant_id": reader, "TRIAL_INDEX": number, "practice_trial": number == 1}
        | {"question_preview": reader == "a", "IA_ID": n, "IA_LABEL": label, "IA_SKIP": 0}
        | {"auxiliary_span_type": "critical" if n == 1 else "outside"}  # As published.
        | dict.fromkeys(onestop._MEASURES.values(), 2)
        for reader, labels in (
            ("a", ["A", "night-owl", "calls"]),
            ("b", ["A", "night-", "owl", "calls"]),
        )
        for number in (1, 2)
        for n, label in enumerate(labels, start=1)
    ]
    put("onestop/ia_Paragraph.csv", as_csv(rows))
    head = "participant_id,TRIAL_INDEX,CURRENT_FIX_START,CURRENT_FIX_DURATION,"
    head += "CURRENT_FIX_INTEREST_AREA_ID\n"
    put("onestop/fixations_Paragraph.csv", head + "b,1,0,90,1\nb,2,0,200,3\nb,2,300,100,.\n")
    study = gazelens.load("onestop")
    assert study.items["question", "rationale"].rows() == [("Who?", [{"start": 2, "end": 11}])]
    assert study.trials["task"].to_list() == ["information_seeking", "normal_reading"]
    assert study.fixations["word"].to_list() == [1, None]
    assert study.items["answer"].item() == "Choice 3"

    with monkeypatch.context() as patch:
        patch.delattr(onestop, "_parse")
        assert gazelens.load("onestop").measures.equals(study.measures)
    put("onestop/ia_Paragraph.csv", as_csv([row for row in rows if row["participant_id"] == "b"]))
    only_b = gazelens.load("onestop")
    assert only_b.texts["string"].item()[2:12] == "night- owl"
    assert only_b.items["rationale"].to_list() == [[{"start": 2, "end": 12}]]


def test_onestop_is_fetched_from_where_pymovements_says(monkeypatch, tmp_path):
    asked = []
    monkeypatch.setattr(
        onestop, "fetch_archive", lambda *arguments: asked.append(arguments) or tmp_path
    )
    monkeypatch.delenv("GAZELENS_DATA", raising=False)
    with (
        pytest.warns(UserWarning, match=r"download of 5\.6 GB"),
        pytest.raises(GazelensError, match=r"ia_Paragraph\.csv is damaged, or differs from"),
    ):
        gazelens.load("onestop")
    assert [url.split("/")[2] for _, url, *_ in asked] == ["osf.io"] * 2


def test_the_real_tables_of_words(real_data):
    files = (real_data / "zuco").glob("*/*.csv*")
    study = gazelens.load("zuco")
    assert (study.readers.height, study.items["label"].count()) == (30, 239)
    assert study.measures["total_time"].sum() == sum(pl.read_csv(f)["TRT"].sum() for f in files)
    english = pl.read_csv(real_data / "meco/merged_data_no_zero/en.csv", infer_schema_length=None)
    measures = gazelens.reading_measures(gazelens.load("meco", language="en"))
    assert measures["string", "total_time"].rows() == english["ia", "total_rt"].rows()
