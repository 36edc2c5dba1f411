"""What the first bytes of a packet tell about its picture."""

import av
from av.video.codeccontext import VideoCodecContext

_START_CODE = b"\0\0\1"
_SLICE_HEADER_BYTES = 384  # Room for weights and reordering of 32 references.
_MOST_HEADER_BYTES = 2048  # A longer packet holds more than parameter sets.
_PLACEHOLDER_BYTES = 19  # The longest MPEG-4 frame that is marked as not coded.


class Bitstream:
    """Reads the packets of one stream."""

    def __init__(self, codec: VideoCodecContext) -> None:
        self.name = codec.codec.canonical_name
        self._is_intra = codec.codec.intra_only
        self._length_bytes = self._temporal_layers = 0
        # ISO/IEC 14496-15: with a configuration record, lengths replace start codes.
        record = codec.extradata or b""
        if self.name == "h264" and len(record) > 4 and record[0] == 1:
            self._length_bytes = (record[4] & 3) + 1
        elif self.name == "hevc" and len(record) > 21 and not record.startswith(b"\0\0"):
            self._length_bytes, self._temporal_layers = (record[21] & 3) + 1, record[21] >> 3 & 7

    def shows_picture(self, packet: av.Packet) -> bool | None:
        """Whether the packet holds a picture to be shown. None if it may only repeat the last."""
        if self.name in ("h264", "hevc"):
            if packet.size > _MOST_HEADER_BYTES:
                return True
            return any(map(self._is_slice, self._units(packet))) or self.is_malformed(packet)
        data = memoryview(packet)
        if self.name == "vp8":  # Only frames that are no key frames are ever hidden.
            return data[0] & 0x11 != 0x01
        if self.name == "vp9":  # A superframe ends with a shown frame. Profile 3 has a bit more.
            shown_bits = 0x05 if data[0] >> 4 == 0xB else 0x0A
            return data[-1] >> 5 == 6 or data[0] >> 6 != 2 or bool(data[0] & shown_bits)
        is_coded = self._is_intra or self.name == "av1" or packet.size > _PLACEHOLDER_BYTES
        return is_coded or None

    def is_malformed(self, packet: av.Packet) -> bool:
        """Whether the packet should be made of NAL units, and is not."""
        return self.name in ("h264", "hevc") and packet.size > 3 and not self._units(packet)

    def may_skip_nonreference(self, packet: av.Packet) -> bool:
        """Whether no other frame changes if the decoder drops this one as no reference."""
        if self.name == "hevc":  # The mark holds only within a temporal layer.
            layers = {unit[1] & 7 for unit in self._units(packet) if self._is_slice(unit)}
            return layers == {self._temporal_layers}
        return self.name in ("h264", "mpeg1video", "mpeg2video")

    def headers_only(self, packet: av.Packet) -> av.Packet:
        """Cut H.264 slices short. The decoder puts out the same frames, blank and far sooner."""
        if self.name != "h264" or not (units := self._units(packet)):
            return packet
        parts: list[bytes | memoryview] = []
        for unit in units:
            kept = unit[:_SLICE_HEADER_BYTES] if self._is_slice(unit) else unit
            prefix = len(kept).to_bytes(self._length_bytes) if self._length_bytes else _START_CODE
            parts += prefix, kept
        return _with_payload(packet, b"".join(parts))

    def _is_slice(self, unit: bytes | memoryview) -> bool:
        return unit[0] & 0x1F <= 5 if self.name == "h264" else unit[0] >> 1 < 32

    def _units(self, packet: av.Packet) -> list[bytes] | list[memoryview]:
        """Split a packet into NAL units. A malformed one has none."""
        header = 1 if self.name == "h264" else 2  # bytes; the end of a sequence has no more
        if not self._length_bytes:
            return [unit for unit in bytes(packet).split(_START_CODE)[1:] if len(unit) >= header]
        data, units, end = memoryview(packet), [], 0
        while end < len(data):
            start = end + self._length_bytes
            end = start + int.from_bytes(data[end:start])
            if not start < end <= len(data):
                return []
            if end - start >= header:
                units.append(data[start:end])
        return units


def unhidden(packet: av.Packet) -> av.Packet:
    """The packet without the flag by which an edit list makes the decoder drop its frame."""
    return _with_payload(packet, bytes(packet)) if packet.is_discard else packet


def _with_payload(packet: av.Packet, payload: bytes) -> av.Packet:
    copy = av.Packet(len(payload))
    copy.update(payload)
    copy.is_keyframe = packet.is_keyframe
    for side_data in packet.iter_sidedata():
        copy.set_sidedata(side_data)
    return copy
