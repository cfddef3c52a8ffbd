// Threaded: a save that is asked for just before the end.
#include "support/unit.h"

#include "whystall/engine.h"
#include "whystall/text.h"

#include <stdlib.h>
#include <unistd.h>

static bool save_and_end(const char *path, const struct state *shown, struct error *error)
{
    struct engine_options options = {.file = TESTS_DIR "/store/version1.rec", .interactive = true};
    struct engine *engine = engine_create(&options, error);
    assert_non_null(engine);
    struct request request = {.kind = REQUEST_SAVE};
    text_copy(request.text, sizeof request.text, path);
    engine_request(engine, &request);
    bool saved = engine_finish_save(engine, shown, error);
    engine_destroy(engine);
    return saved;
}

TEST(it_is_waited_for)
{
    char path[] = "/tmp/whystall-saving-XXXXXX";
    int descriptor = mkstemp(path);
    assert_int_equal(close(descriptor), 0);
    struct error error = {0};
    assert_true(save_and_end(path, NULL, &error));
    struct engine_options options = {.file = path};
    struct engine *engine = engine_create(&options, &error);
    assert_non_null(engine);
    engine_destroy(engine);
    unlink(path);
}

TEST(its_failure_is_told_unless_the_screen_has_shown_it)
{
    const char *path = TESTS_DIR "/missing/lost.rec";
    struct error error = {0};
    assert_false(save_and_end(path, NULL, &error));
    assert_contains(error.message, "No such file");
    assert_true(save_and_end(path, &(struct state){.notice.number = 1}, &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_waited_for),
        cmocka_unit_test(its_failure_is_told_unless_the_screen_has_shown_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
