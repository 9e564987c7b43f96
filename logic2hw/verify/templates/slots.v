// What the stream around a folded core must do. The monitor sees the stream's ports, its core's and those of its
// memory of words, and drives nothing. Each output is an assertion, proved to be 1 at every clock for any words,
// stalls, resets, strobes and results.
//
// The core's own proof shows that between two `starts` it `wants` exactly WORDS words, each a clock before it takes it,
// and that it `gives` their result while that slot is the oldest of the last SLOTS.
module monitor #(
    parameter WORD = 1, WORDS = 1, RESULT = 1, SLOTS = 1,
    parameter ADDRESS = 1,  // the bits of an address in the memory of words
    parameter DEPTH = 2     // the most rows that may be past that memory at once
) (
    input clk, rst,
    input [WORD-1:0] s_axis_tdata,
    input s_axis_tvalid, s_axis_tready,
    input [(RESULT+7)/8*8-1:0] m_axis_tdata,
    input m_axis_tvalid, m_axis_tready, m_axis_tlast,
    input core_rst, starts, wants, gives,
    input [WORD-1:0] word,
    input [RESULT-1:0] result,
    input [ADDRESS-1:0] WR_ADDR, RD_ADDR,
    input [WORD-1:0] WR_EN, WR_DATA, RD_DATA,
    output resets_core, stores_words, takes_words, feeds_core, offers_in_time, offers_oldest, ends_packet, keeps_room
);
    // Words wait in a ring, which is never filled. A slot gets a row only if all its words are there by then.
    reg [ADDRESS-1:0] newest_word = 0, oldest_word = 0, waiting = 0;
    reg [WORD-1:0] word_read = 0;
    reg is_reading = 0, has_read = 0;
    wire word_taken = s_axis_tvalid && s_axis_tready;
    wire [ADDRESS-1:0] next_word = newest_word + 1'b1;

    // A row is owed a result from its slot on. Results wait in a second ring, and are offered two clocks after.
    reg [SLOTS-1:0] in_slots = 0;
    reg [$clog2(DEPTH+1)-1:0] owed = 0, readable = 0;
    reg [$clog2(DEPTH)-1:0] newest = 0, oldest = 0;
    reg [DEPTH*RESULT-1:0] ring = 0;
    reg arrived = 0;
    wire admits = starts && waiting >= WORDS && owed != DEPTH;
    wire arrives = gives && in_slots[SLOTS-1];
    wire leaves = m_axis_tvalid && m_axis_tready;

    always @(posedge clk) begin
        if (word_taken) newest_word <= next_word;
        if (wants && is_reading) oldest_word <= oldest_word + 1'b1;
        waiting <= waiting + word_taken - (admits ? WORDS : 0);
        {has_read, word_read} <= {1'b1, RD_DATA};
        if (gives) in_slots[SLOTS-1] <= 0;
        if (starts) begin
            in_slots <= {in_slots, admits};
            is_reading <= admits;
        end
        owed <= owed + admits - leaves;
        arrived <= arrives;
        readable <= readable + arrived - leaves;
        if (arrives) newest <= newest == DEPTH - 1 ? 0 : newest + 1'b1;
        if (leaves) oldest <= oldest == DEPTH - 1 ? 0 : oldest + 1'b1;
        if (rst) {newest_word, oldest_word, waiting, is_reading, in_slots, owed, readable, newest, oldest, arrived} <= 0;
    end

    wire [DEPTH-1:0] shown;
    genvar place;
    for (place = 0; place < DEPTH; place = place + 1) begin
        always @(posedge clk) if (arrives && newest == place) ring[place*RESULT +: RESULT] <= result;
        assign shown[place] = oldest == place && m_axis_tdata == ring[place*RESULT +: RESULT];
    end

    wire [$clog2(2*DEPTH+SLOTS+2):0] stored = readable + arrived;
    reg [$clog2(2*DEPTH+SLOTS+2):0] under_way;
    integer slot;
    always @* begin
        under_way = stored;
        for (slot = 0; slot < SLOTS; slot = slot + 1) under_way = under_way + in_slots[slot];
    end

    assign resets_core = core_rst == rst;
    assign stores_words = word_taken ? &WR_EN && WR_ADDR == newest_word && WR_DATA == s_axis_tdata : WR_EN == 0;
    assign takes_words = s_axis_tready == (next_word != oldest_word);
    assign feeds_core = RD_ADDR == oldest_word && (!has_read || word == word_read);
    assign offers_in_time = m_axis_tvalid == (readable != 0);
    assign offers_oldest = !m_axis_tvalid || shown != 0;
    assign ends_packet = !m_axis_tvalid || m_axis_tlast;
    assign keeps_room = under_way <= owed && owed <= DEPTH && oldest < DEPTH && newest < DEPTH
        && (oldest + stored == newest || oldest + stored == newest + DEPTH);
endmodule
