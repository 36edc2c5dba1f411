from sk_egoheight._utils.settings import SharedSetting


def test_overlapping_blocks_restore_the_value_when_the_last_ends():
    values = [8]
    setting = SharedSetting(lambda: values[-1], values.append)
    first, second = (setting.changed(lambda value: value // 2) for _ in range(2))
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert values == [8, 4]
    assert values == [8, 4, 8]
