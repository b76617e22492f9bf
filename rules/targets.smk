# The other targets of a study of images.


rule maps:
    """The trials, every explainer's maps, and their contact sheet."""
    input:
        f"{RESULTS}/tables/design.csv",
        rules.draw_contact_sheet.output,


rule compare:
    """Each explainer's readability and faithfulness. It needs no responses."""
    input:
        needing(
            STAGES.drawings or STAGES.model,
            "`outlines`, `drawings` or a `model`",
            [f"{RESULTS}/compare.html"],
        ),


rule study_kit:
    """Power, cost, a preregistration and the browser study. It needs no responses or drawings."""
    input:
        needing(
            STUDY.task == "choice" and not STAGES.shown.allowed_in_trials,
            "`task: choice`, and `shown` in place of the trials' column explainer,",
            [],
        ),
        needing(STUDY.images and STUDY.shown_explainers, "`images` and `shown`", KIT_FILES),


rule black_box:
    """Boosted trees on the trials' features, explained, to show where the theory misses."""
    input:
        needing(HAS_DATA, "`responses` and `drawings`", rules.explain_black_box.output),


rule archive:
    """The study without names or images, to share. Its analysis runs again from the maps."""
    input:
        needing(HAS_DATA, "`responses` and `drawings`", rules.write_archive.output),


rule plan:
    """Only what decides the shards. After it, a dry run lists every job."""
    input:
        [stage / "plan.json" for stage in (*STAGES.maps.values(), STAGES.drawings) if stage],
        fixed(STAGES.responses, "responses.parquet"),


rule embeddings:
    """PCA, t-SNE and UMAP of a layer, for the trials' images."""
    input:
        needing("embeddings" in SECTIONS, "`images` and a `model`", section_files(["embeddings"])),


rule layers:
    """What each layer keeps of an image, and what each class would most like to see."""
    input:
        needing("layers" in SECTIONS, "`images` and a `model`", section_files(["layers"])),


rule generator:
    """Train the style-based generator, and test its counterfactuals."""
    input:
        needing(
            SECTIONS.of("generator"),
            "a model of the kind `style` that no explainer uses",
            rules.write_generator_page.output,
        ),
